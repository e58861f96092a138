<systemUsage>
  <systemUsage>
    <memoryUsage><memoryUsage limit="6mb"/></memoryUsage>
  </systemUsage>
</systemUsage>
