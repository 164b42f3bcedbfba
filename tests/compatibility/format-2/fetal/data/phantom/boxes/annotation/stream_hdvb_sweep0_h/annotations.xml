<?xml version="1.0" encoding="utf-8"?>
<annotations>
<image id="0" name="frame_000000.png" width="128" height="96">
<box label="head" xtl="5" ytl="5" xbr="50" ybr="45"/>
<box label="abdomen" xtl="60" ytl="5" xbr="120" ybr="50"/>
<box label="arm" xtl="10" ytl="60" xbr="40" ybr="75"/>
<box label="legs" xtl="70" ytl="60" xbr="115" ybr="90"/>
<tag label="Orientation"><attribute name="Pose">hdvb</attribute></tag>
<tag label="diagnostic_plane"><attribute name="plane">Head_plane</attribute></tag>
</image>
</annotations>
