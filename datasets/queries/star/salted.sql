-- Cut each store's orders into 32 shares, and give every share its own copy of the store.
SELECT /*+ MERGE(s) */ s.region, count(*) AS orders, sum(o.amount) AS revenue
FROM (SELECT *, order_id % 32 AS salt FROM orders) o
JOIN (SELECT *, explode(sequence(0L, 31L)) AS salt FROM stores) s
  ON o.store_id = s.store_id AND o.salt = s.salt
GROUP BY s.region
