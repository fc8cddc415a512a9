"""TeX formulas as Unicode text, as rows set in two dimensions, and as MathML."""
