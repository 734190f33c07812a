module smoketest

go 1.27

require github.com/neo4j/neo4j-go-driver/v6 v6.4.0
