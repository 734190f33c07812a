"""The backend for the `ontological` extension, which forwards Cypher to `og_cypher`.

The module `dialect` rejects queries that the extension would answer incorrectly, `translation`
builds the text to send, and `forwarding` executes it in an `ExtensionTransaction`. `Ontology` and
`scan_statistics` build a catalog from the extension's tables, so that schema output, diagnostics
and notifications match the built-in backend.
"""
