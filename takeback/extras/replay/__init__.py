"""`takeback export`: the turns as a page to pass on."""
