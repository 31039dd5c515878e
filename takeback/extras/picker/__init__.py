"""`takeback ui`: the turns and their differences, on the whole screen."""
