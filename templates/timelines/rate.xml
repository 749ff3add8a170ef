<rate><timebase>{% widthratio rate 1 1 %}</timebase><ntsc>{% if rate.denominator == 1 %}FALSE{% else %}TRUE{% endif %}</ntsc></rate>
