"""`takeback bisect`: which turn made this command fail?"""
