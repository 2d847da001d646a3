SELECT
    day AS order_date,
    quarter(day)::INTEGER AS quarter,
    monthname(day) AS month,
    week(day)::INTEGER AS week,
    dayname(day) AS weekday,
    isodow(day) >= 6 AS is_weekend,
    CASE day
        WHEN DATE '2025-01-01' THEN 'New Year'
        WHEN DATE '2025-04-20' THEN 'Easter'
        WHEN DATE '2025-10-31' THEN 'Halloween'
        WHEN DATE '2025-11-28' THEN 'Black Friday'
        WHEN DATE '2025-12-01' THEN 'Cyber Monday'
        WHEN DATE '2025-12-26' THEN 'Boxing Day'
    END AS event
FROM (SELECT DATE '2024-12-31' + id::INTEGER AS day FROM ids())
