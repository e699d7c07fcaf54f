const FREE_FROM_CENTS = 5000;

export function shippingCost(goodsCents, country) {
  if (country !== "US") {
    // TODO: charge by weight for parcels that go abroad
    return 1500;
  }
  return goodsCents >= FREE_FROM_CENTS ? 0 : 450;
}
