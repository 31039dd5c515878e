"""`takeback blame`: which turn wrote each line?"""
