. ./price.sh

got=$(price 2000 10)
if [ "$got" != 1800 ]; then
  echo "FAILED: 10% off 2000 is 1800, not $got"
  exit 1
fi
echo "1 test passed"
