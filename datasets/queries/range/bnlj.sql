-- No equality, so each order is tested against every promotion.
SELECT p.offer, count(*) AS orders, sum(o.amount) AS revenue
FROM orders o
JOIN promotions p ON o.amount BETWEEN p.min_amount AND p.max_amount
GROUP BY p.offer
