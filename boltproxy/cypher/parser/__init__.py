"""A recursive descent parser for Cypher 5.

The parser rejects invalid syntax, and errors that cannot be detected from the tree. Analysis checks
scope, types and clause order.

`cursor` iterates over the tokens, and `error_messages` builds the error when no rule matches. Each
other module parses one part of the grammar. These modules are mutually recursive, so they import
each other as modules.
"""

from boltproxy.cypher.parser.statements import parse_statement

__all__ = ["parse_statement"]
