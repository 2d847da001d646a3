-- Each customer has one current address. The rows after those are places they have moved from.
SELECT
    id::INTEGER AS address_id,
    (CASE WHEN is_current THEN id ELSE 2 + below(199999, id, 70) END)::INTEGER AS customer_id,
    (1 + below(180, id, 71))::VARCHAR || ' '
        || pick(['High Street', 'Station Road', 'Mill Lane', 'Church Street', 'Park Avenue',
                 'Victoria Road', 'Green Lane', 'The Crescent'], id, 72) AS street,
    city(below(20, id, 61)) AS city,
    DATE '2016-01-01' + below(1700, id, 73) + CASE WHEN is_current THEN 1800 ELSE 0 END AS moved_in,
    is_current
FROM (SELECT id, id <= 200000 AS is_current FROM ids())
