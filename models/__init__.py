"""One declarative PyMC model for each topic: a function `model` from a problem to a pm.Model.

Its variables have the report's names, dimensions and units. Where the data is standardised first, the variables that
both sides sample are in a submodel named `standardised`, and the lines after it bring them back to the user's units.
"""
