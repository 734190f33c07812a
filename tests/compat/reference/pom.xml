<?xml version="1.0" encoding="UTF-8"?>
<!-- Declares the jars of the reference Neo4j for tests and benchmarks. It builds no artifact. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>boltproxy</groupId>
  <artifactId>reference</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>5.26.30</version>
    </dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>apoc</id>
      <dependencies>
        <dependency>
          <groupId>org.neo4j.procedure</groupId>
          <artifactId>apoc-core</artifactId>
          <version>5.26.0</version>
          <classifier>core</classifier>
          <exclusions>
            <exclusion>
              <groupId>*</groupId>
              <artifactId>*</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
        <!-- This APOC version requires Guava, which later patch releases of Neo4j 5.26 omit. -->
        <dependency>
          <groupId>com.google.guava</groupId>
          <artifactId>guava</artifactId>
          <version>33.3.1-jre</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
