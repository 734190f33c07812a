"""Rewrite a logical plan to a cheaper equivalent. `rules` lists the rules, one module each."""
