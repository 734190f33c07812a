"""The native graph tables: their names, value encoding and catalog scans."""
