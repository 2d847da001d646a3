SELECT
    id::INTEGER AS category_id,
    ['Coats', 'Knitwear', 'Shirts', 'Trousers', 'Dresses', 'Shoes', 'Bags', 'Nightwear',
     'Bedding', 'Towels', 'Cushions', 'Rugs', 'Lighting', 'Mirrors', 'Curtains', 'Storage',
     'Pans', 'Knives', 'Bakeware', 'Tableware', 'Glassware', 'Kettles', 'Utensils', 'Flasks',
     'Planters', 'Hand tools', 'Hoses', 'Seating', 'Barbecues', 'Bird care', 'Parasols', 'Sheds',
     'Running', 'Cycling', 'Swimming', 'Camping', 'Yoga', 'Football', 'Hiking', 'Tennis',
     'Puzzles', 'Board games', 'Soft toys', 'Building sets', 'Craft kits', 'Dolls', 'Kites',
     'Scooters'][id] AS category,
    ['Clothing', 'Home', 'Kitchen', 'Garden', 'Sport', 'Toys'][1 + (id - 1) // 8] AS department
FROM ids()
