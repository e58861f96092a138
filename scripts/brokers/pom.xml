<!-- The jars of each broker that scripts/test-broker starts, with its JMS client and Spring JMS. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>brokersim</groupId>
  <artifactId>test-brokers</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties><project.build.sourceEncoding>UTF-8</project.build.sourceEncoding></properties>

  <build>
    <directory>../../target/maven</directory>
    <plugins>
      <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.6.1</version></plugin>
      <!-- For scripts/check-java. -->
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <configuration>
          <configLocation>google_checks.xml</configLocation>
          <violationSeverity>warning</violationSeverity>
          <sourceDirectories><one>.</one><one>../../src/live/jms/java</one></sourceDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>classic5</id>
      <dependencies>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-jms</artifactId><version>5.3.23</version></dependency>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-context</artifactId><version>5.3.23</version></dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId><artifactId>activemq-spring</artifactId><version>5.17.2</version>
          <!-- Spring 5 brings its own. -->
          <exclusions><exclusion><groupId>commons-logging</groupId><artifactId>*</artifactId></exclusion></exclusions>
        </dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-stomp</artifactId><version>5.17.2</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-jaas</artifactId><version>5.17.2</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-kahadb-store</artifactId><version>5.17.2</version></dependency>
        <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>classic6</id>
      <dependencies>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-jms</artifactId><version>7.0.11</version></dependency>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-context</artifactId><version>7.0.11</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-spring</artifactId><version>6.3.3</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-stomp</artifactId><version>6.3.3</version></dependency>
        <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-kahadb-store</artifactId><version>6.3.3</version></dependency>
        <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.17</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>artemis</id>
      <dependencies>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-jms</artifactId><version>7.0.11</version></dependency>
        <dependency><groupId>org.springframework</groupId><artifactId>spring-context</artifactId><version>7.0.11</version></dependency>
        <dependency><groupId>org.apache.artemis</groupId><artifactId>artemis-jakarta-server</artifactId><version>2.57.0</version></dependency>
        <dependency><groupId>org.apache.artemis</groupId><artifactId>artemis-jakarta-client</artifactId><version>2.57.0</version></dependency>
        <dependency><groupId>org.apache.artemis</groupId><artifactId>artemis-stomp-protocol</artifactId><version>2.57.0</version></dependency>
        <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.17</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>jolokia</id>
      <dependencies>
        <dependency>
          <groupId>org.jolokia</groupId><artifactId>jolokia-agent-jvm</artifactId><version>2.3.0</version><classifier>javaagent</classifier>
          <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
