<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry topic=">">
        <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="50"/></pendingMessageLimitStrategy>
      </policyEntry>
    </policyEntries>
  </policyMap>
</destinationPolicy>
