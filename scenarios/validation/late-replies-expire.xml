<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry queue=">" expireMessagesPeriod="1000"/>
    </policyEntries>
  </policyMap>
</destinationPolicy>
