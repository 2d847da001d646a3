-- The same condition written as a range, which leaves Spark no key to hash.
SELECT /*+ BROADCAST(s) */ s.region, count(*) AS orders, sum(o.amount) AS revenue
FROM orders o
JOIN stores s ON o.store_id >= s.store_id AND o.store_id <= s.store_id
GROUP BY s.region
