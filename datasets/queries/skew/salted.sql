-- Only the hot customer is salted, so only that row is copied.
SELECT /*+ MERGE(c) */ c.segment, count(*) AS orders, sum(o.amount) AS revenue
FROM (SELECT *, IF(customer_id = 1, order_id % 128, 0) AS salt FROM orders) o
JOIN (SELECT *, explode(sequence(0L, IF(customer_id = 1, 127L, 0L))) AS salt FROM customers) c
  ON o.customer_id = c.customer_id AND o.salt = c.salt
GROUP BY c.segment
