-- Copy stores to every executor; orders stays where it is.
SELECT /*+ BROADCAST(s) */ s.region, count(*) AS orders, sum(o.amount) AS revenue
FROM orders o
JOIN stores s ON o.store_id = s.store_id
GROUP BY s.region
