SELECT
    id::INTEGER AS customer_id,
    CASE WHEN id = 1 THEN 'WALK-IN' ELSE 'CARD-' || (10000000 + id * 53)::VARCHAR END AS loyalty_card,
    CASE WHEN id = 1 THEN 'Walk-in'
         ELSE pick(['Bronze', 'Bronze', 'Bronze', 'Silver', 'Silver', 'Gold', 'Trade'], id, 60)
    END AS segment,
    CASE WHEN id > 1 THEN city(below(20, id, 61)) END AS home_city,
    DATE '2016-01-01' + below(3500, id, 62) AS joined_on
FROM ids()
