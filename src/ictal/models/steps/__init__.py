"""Every kind of fitted step. The model file imports each module here to learn the kinds."""
