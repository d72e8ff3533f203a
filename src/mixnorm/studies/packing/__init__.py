"""Lemma 7.1: the packing behind the lower bound."""
