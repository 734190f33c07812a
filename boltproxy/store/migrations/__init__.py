"""Storage formats. `KIND/N` holds the SQL that migrates format N - 1 to format N."""
