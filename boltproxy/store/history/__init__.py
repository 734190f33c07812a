"""Entity versions, provenance records and their retention."""
