title: RBMs for recommendation
author: the rbmrec authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, build, src, tests, book/lib, "**.py", "**/_build", "**/.ipynb_checkpoints"]
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off" # the notebooks carry their outputs, which nbval checks

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

launch_buttons:
  colab_url: ""
  binderhub_url: ""

sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  recursive_update: true
  config:
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: [] # a second search box, which also kills the menu button on phones
      use_fullscreen_button: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
