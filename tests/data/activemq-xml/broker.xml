<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>shop</name>
    <cluster-password>not-for-a-scenario</cluster-password>
    <global-max-size>512Mb</global-max-size>
    <address-settings>
      <address-setting match="orders.eu">
        <address-full-policy>FAIL</address-full-policy>
        <max-delivery-attempts>-1</max-delivery-attempts>
      </address-setting>
      <address-setting match="#">
        <expiry-address>ExpiryQueue</expiry-address>
        <max-size-bytes>-1</max-size-bytes>
        <max-delivery-attempts>5</max-delivery-attempts>
        <redelivery-delay>1000</redelivery-delay>
        <redelivery-delay-multiplier>1.5</redelivery-delay-multiplier>
      </address-setting>
      <address-setting match="orders.*">
        <max-size-bytes>10MiB</max-size-bytes>
        <address-full-policy>BLOCK</address-full-policy>
      </address-setting>
    </address-settings>
    <addresses>
      <address name="ExpiryQueue"><anycast><queue name="ExpiryQueue"/></anycast></address>
      <address name="orders.eu">
        <multicast>
          <queue name="review"><filter string="total &gt; 100"/></queue>
          <queue name="billing"/>
        </multicast>
      </address>
    </addresses>
    <diverts>
      <divert name="tests">
        <address>orders.eu</address>
        <forwarding-address>sandbox</forwarding-address>
        <filter string="test = TRUE"/>
        <exclusive>true</exclusive>
      </divert>
    </diverts>
  </core>
</configuration>
