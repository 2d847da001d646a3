-- Shuffle both sides, sort them, and merge.
SELECT /*+ MERGE(s) */ s.region, count(*) AS orders, sum(o.amount) AS revenue
FROM orders o
JOIN stores s ON o.store_id = s.store_id
GROUP BY s.region
