"""Describe the observed schema, in full or for one question, within a token budget.

Names and counts come from the catalog and are exact. Example values come from `sample_cache`, so a
warm call reads no graph table.
"""
