task: |
  Read this invoice. Pass final_answer a dict with its number, issued (YYYY-MM-DD), lines (each a dict of quantity and unit_price), tax and total.

  {{ document }}

asked_plainly: |
  Read this invoice. Reply with one JSON object of its number, issued (YYYY-MM-DD), lines (each an object of quantity and unit_price), tax and total.

  {{ document }}

plain: |
  {{ seller }}
  Invoice number: {{ invoice.number }}
  Issued: {{ issued }}
  {% for item, line in rows %}
  {{ item }}: quantity {{ line.quantity }}, unit price {{ line.unit_price }}
  {% endfor %}
  Tax: {{ invoice.tax }}
  Total: {{ invoice.total }}

table: |
  {{ seller }} | Invoice {{ invoice.number }} | Issued {{ issued }}
  Item | Qty | Each | Amount
  {% for item, line in rows %}
  {{ item }} | {{ line.quantity }} | {{ line.unit_price }} | {{ line.quantity * line.unit_price }}
  {% endfor %}
  Subtotal {{ net }} | Tax {{ rate }}% {{ invoice.tax }} | Total {{ invoice.total }}

letter: |
  Thank you for order {{ order }}. Please pay by {{ due }}. Our invoice {{ invoice.number }}, dated {{ issued }}, covers:
  {% for item, line in rows %}
  - {{ line.quantity }} {{ item }} at ${{ line.unit_price }} each
  {% endfor %}
  With ${{ invoice.tax }} of tax, you owe ${{ invoice.total }}. {{ seller }}

receipt: |
  {{ seller | upper }}
  DUE {{ due }}  ISSUED {{ issued }}
  {% for item, line in rows %}
  {{ item | upper }} {{ line.quantity }} @ {{ line.unit_price }} = {{ line.quantity * line.unit_price }}
  {% endfor %}
  TOTAL {{ invoice.total }} (INCLUDES {{ rate }}% TAX: {{ invoice.tax }})
  ORDER {{ order }}  INVOICE {{ invoice.number }}

continental: |
  {{ seller }}, invoice no. {{ invoice.number }} of {{ issued }}
  {% for item, line in rows %}
  {{ line.quantity }} x {{ item }}, each {{ line.unit_price | replace(".", ",") }} EUR
  {% endfor %}
  VAT {{ invoice.tax | replace(".", ",") }} EUR
  Total {{ invoice.total | replace(".", ",") }} EUR

unsummed: |
  Invoice {{ invoice.number }} from {{ seller }}, issued {{ issued }}
  {% for item, line in rows %}
  {{ line.quantity }} {{ item }}, {{ line.unit_price }} each
  {% endfor %}
  Tax to add: {{ invoice.tax }}
  The total is torn off, so work it out.

date_styles:
  - "{date:%Y-%m-%d}"
  - "{date.day} {month} {date.year}"
  - "{month} {date.day}, {date.year}"
  - "{date:%d/%m/%Y} (day/month/year)"

months: [January, February, March, April, May, June, July, August, September, October, November, December]

sellers:
  Alder Stationery: [notebooks, staplers, folders, markers]
  Brine & Rope: [buoys, cleats, shackles, oars]
  Copperleaf Nursery: [ferns, trowels, planters, saplings]
  Dunmore Cycles: [tyres, chains, bells, saddles]
  Eastgate Kitchens: [ladles, aprons, skillets, sieves]
  Finch Electrical: [cables, fuses, sockets, lamps]
  Gorse Hill Pottery: [mugs, bowls, vases, tiles]
  Harlow Music: [reeds, tuners, stands, cases]
