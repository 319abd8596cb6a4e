# Beam's job server for Flink, with the Kafka connector: docker build -t dialogrank-job-server templates/flink
FROM maven:3.9-eclipse-temurin-17 AS jars
COPY pom.xml /build/pom.xml
RUN mvn --batch-mode --quiet --file /build/pom.xml dependency:copy-dependencies -DoutputDirectory=/jars

FROM eclipse-temurin:17-jdk
COPY --from=jars /jars /jars
COPY JobServer.java /JobServer.java
ENTRYPOINT ["java", "--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED", \
    "-cp", "/jars/*", "/JobServer.java"]
