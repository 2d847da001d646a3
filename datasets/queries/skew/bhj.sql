-- No shuffle on the key, so no task for the hot key to crowd into.
SELECT /*+ BROADCAST(c) */ c.segment, count(*) AS orders, sum(o.amount) AS revenue
FROM orders o
JOIN customers c ON o.customer_id = c.customer_id
GROUP BY c.segment
