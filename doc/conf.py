"""Sphinx's settings. `make docs` builds the manual."""

import spx

project = "spx"
release = spx.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_use_param = napoleon_use_rtype = False  # types are prose, not links
napoleon_use_ivar = True
html_theme = "furo"
html_show_copyright = False
