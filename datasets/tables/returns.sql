SELECT
    id AS return_id,
    order_id,
    ordered_on(order_id) + 1 + below(28, id, 21) AS returned_on,
    pick(['Wrong size', 'Wrong size', 'Changed mind', 'Damaged', 'Not as described', 'Arrived late'],
         id, 22) AS reason,
    (price(product) * ordered_quantity(order_id))::DECIMAL(9, 2) AS refund
FROM (
    -- One order in each four comes back.
    SELECT id, id * 4 - below(4, id, 20) AS order_id, ordered_product(order_id) AS product
    FROM ids()
)
