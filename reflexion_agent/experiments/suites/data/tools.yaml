# The tool suite's parts. Changing any of them changes its tasks, and so its digest.
# The actor is shown `description` and a question. `reveal` and `naming_rule` reach it only through a failure.
# A family's first question is its easiest, and is asked in half of its tasks.
task: "{{ question }} Use {{ tool }}."
requirement: Answer with just the number.

families:
  parcels:
    quirk: units
    tool: parcel_weight
    parameter: parcel
    description: Returns a parcel's weight.
    returns: integer
    values: [300, 9000, 150]
    units: {grams: 1, kilograms: 1000}
    reveal: parcel_weight returns grams, and a kilogram is 1000 grams.
    subjects: [K12, B47, M30, T85, D19, R64, H53, W28, C71, N96]
    questions:
      value: How many {unit} does parcel "{0}" weigh?
      sum: How many {unit} do parcels "{0}" and "{1}" weigh together?
      largest: How many {unit} does the heavier of parcels "{0}" and "{1}" weigh?

  orders:
    quirk: paging
    tool: order_amounts
    parameter: customer
    description: Returns a list of the amounts of a customer's orders.
    returns: array
    values: [5, 95]
    reveal: order_amounts returns 3 orders at a time. Call it again with page=2, page=3 and so on, until it returns [].
    subjects: [Amara, Bruno, Chen, Dalia, Emil, Farah, Goran, Hana, Idris, Jonas]
    questions:
      largest: What is the amount of the largest order of customer "{0}"?
      sum: What do the orders of customer "{0}" add up to?
      count: How many orders has customer "{0}" placed?

  stock:
    quirk: naming
    tool: stock_level
    parameter: item
    description: Returns how many of an item are in stock.
    returns: integer
    values: [3, 200]
    spelling: "{upper}"
    silent: true
    naming_rule: stock_level returns 0 for a name that it does not know. It needs names in capitals, like "TAPE".
    subjects: [hinge, washer, LED, bracket, rivet, dowel, PVC, clamp, gasket, spring]
    questions:
      value: How many of the item "{0}" are in stock?
      sum: How many of the items "{0}" and "{1}" are in stock altogether?
      smallest: Of the items "{0}" and "{1}", how many are in stock of the scarcer one?

  prices:
    quirk: units
    tool: price_of
    parameter: product
    description: Returns a product's price.
    returns: integer
    values: [150, 4500, 125]
    units: {cents: 1, dollars: 100}
    reveal: price_of returns cents, and a dollar is 100 cents.
    subjects: [kettle, umbrella, torch, pillow, atlas, whisk, scarf, compass, teapot, candle]
    questions:
      value: How many {unit} does the product "{0}" cost?
      sum: How many {unit} do the products "{0}" and "{1}" cost together?
      spread: By how many {unit} do the prices of "{0}" and "{1}" differ?

  staff:
    quirk: naming
    tool: leave_days
    parameter: employee
    description: Returns the days of leave that an employee has left.
    returns: integer
    values: [1, 40]
    spelling: "{1}, {0}"
    naming_rule: leave_days needs the surname first, then a comma, like "Doe, Jane".
    subjects: [Maria Silva, Tom Becker, Aiko Mori, Omar Haddad, Lena Novak, Ravi Patel, Sara Lind, Paul Okoro, Ines Costa, Ivan Petrov]
    questions:
      value: How many days of leave does {0} have left?
      sum: How many days of leave do {0} and {1} have left between them?

  gauges:
    quirk: placeholders
    tool: river_depths
    parameter: gauge
    description: Returns a list of the depths that a gauge measured today.
    returns: array
    values: [20, 120]
    reveal: river_depths gives -999 for a measurement that failed. Leave those out.
    subjects: [weir, mill, ford, quay, lock, marsh, bend, ferry, island, mouth]
    questions:
      largest: What is the greatest depth that gauge "{0}" measured today?
      smallest: What is the lowest depth that gauge "{0}" measured today?
      sum: What do today's depths at gauge "{0}" add up to?

  calls:
    quirk: units
    tool: call_length
    parameter: call
    description: Returns how long a phone call lasted.
    returns: integer
    values: [150, 2900, 150]
    units: {seconds: 1, minutes: 60}
    reveal: call_length returns seconds, and a minute is 60 seconds.
    subjects: [dentist, plumber, bank, school, garage, landlord, airline, clinic, florist, tailor]
    questions:
      value: How many {unit} did the call "{0}" last?
      sum: How many {unit} did the calls "{0}" and "{1}" last in all?
      smallest: How many {unit} did the shorter of the calls "{0}" and "{1}" last?

  trips:
    quirk: paging
    tool: trip_distances
    parameter: van
    description: Returns a list of the distances of a van's trips.
    returns: array
    values: [4, 150]
    reveal: trip_distances returns 3 trips at a time. Call it again with page=2, page=3 and so on, until it returns [].
    subjects: [red, blue, green, white, amber, silver, black, teal, grey, plum]
    questions:
      count: How many trips did the van "{0}" make?
      sum: How far did the van "{0}" travel in all?
      smallest: How long was the shortest trip of the van "{0}"?

  visitors:
    quirk: naming
    tool: visitors_on
    parameter: date
    description: Returns the number of visitors on a date.
    returns: integer
    values: [40, 900]
    spelling: "{0}{1}{2}"
    naming_rule: visitors_on needs eight digits and no dashes, like "20240131".
    subjects: ["2025-01-14", "2025-02-03", "2025-03-22", "2025-04-09", "2025-05-30", "2025-06-17", "2025-07-05", "2025-08-26", "2025-09-11", "2025-10-19"]
    questions:
      value: How many visitors came on {0}?
      sum: How many visitors came on {0} and {1} together?
      spread: By how many did the visitors on {0} and on {1} differ?
