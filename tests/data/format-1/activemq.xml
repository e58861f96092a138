<?xml version="1.0" encoding="UTF-8"?>
<beans xmlns="http://www.springframework.org/schema/beans">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="shop" dedicatedTaskRunner="true">
    <destinationPolicy>
      <policyMap>
        <policyEntries>
          <policyEntry queue=">" maxPageSize="500" memoryLimit="64 mb" optimizedDispatch="true">
            <deadLetterStrategy>
              <sharedDeadLetterStrategy processExpired="false"/>
            </deadLetterStrategy>
          </policyEntry>
          <policyEntry queue="orders.>" memoryLimit="8mb" queuePrefetch="10">
            <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
          </policyEntry>
          <policyEntry queue="orders.eu.*" maxPageSize="${eu.page:50}" prioritizedMessages="true"/>
          <policyEntry queue="audit, 账单" expireMessagesPeriod="0" memoryLimit="${audit.memory}"/>
          <policyEntry topic=">">
            <pendingMessageLimitStrategy>
              <constantPendingMessageLimitStrategy limit="1000"/>
            </pendingMessageLimitStrategy>
          </policyEntry>
        </policyEntries>
      </policyMap>
    </destinationPolicy>
    <destinationInterceptors>
      <virtualDestinationInterceptor>
        <virtualDestinations>
          <compositeQueue name="orders">
            <forwardTo>
              <filteredDestination selector="region = 'EU' AND total &lt; 100" queue="orders.eu.small"/>
              <filteredDestination selector="region = 'US'" queue="orders.us"/>
              <queue physicalName="archive"/>
            </forwardTo>
          </compositeQueue>
          <virtualTopic name="VirtualTopic.>"/>
        </virtualDestinations>
      </virtualDestinationInterceptor>
    </destinationInterceptors>
    <systemUsage>
      <systemUsage sendFailIfNoSpace="true">
        <memoryUsage><memoryUsage limit="2 gb"/></memoryUsage>
        <storeUsage><storeUsage limit="20 gb"/></storeUsage>
        <tempUsage><tempUsage limit="5 gb"/></tempUsage>
      </systemUsage>
    </systemUsage>
    <sslContext><sslContext keyStorePassword="not-for-a-scenario"/></sslContext>
  </broker>
  <import resource="jetty.xml"/>
</beans>
