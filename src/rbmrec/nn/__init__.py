"""The models' equations: arrays in, arrays out. An `Annotated` string gives an array's shape."""
