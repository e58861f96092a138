<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry queue=">" memoryLimit="1100kb"/>
    </policyEntries>
  </policyMap>
</destinationPolicy>
