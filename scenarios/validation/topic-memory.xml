<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry topic=">" memoryLimit="1100kb">
        <pendingSubscriberPolicy><vmCursor/></pendingSubscriberPolicy>
      </policyEntry>
    </policyEntries>
  </policyMap>
</destinationPolicy>
