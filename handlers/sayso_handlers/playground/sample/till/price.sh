# price CENTS PERCENT_OFF prints what is left to pay.
price() {
  echo $(($1 * $2 / 100))
}
