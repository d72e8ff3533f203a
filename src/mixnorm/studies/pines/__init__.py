"""Column sketches of the Indian Pines hyperspectral image, which `tensorly` ships.

M. F. Baumgardner, L. L. Biehl and D. A. Landgrebe (2015), "220 Band AVIRIS Hyperspectral Image
Data Set: June 12, 1992 Indian Pine Test Site 3", Purdue University Research Repository,
doi:10.4231/R7RX991C. Licensed under CC BY 3.0.
"""
