<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry queue=">" prioritizedMessages="true"/>
    </policyEntries>
  </policyMap>
</destinationPolicy>
