// A site has one colour in every view.
const HUES = [256, 55, 175, 5, 300, 92, 220, 138];
const LIGHTNESSES = [0.64, 0.76, 0.73, 0.68, 0.63, 0.84, 0.76, 0.74];
export const FEATURED_SITES = HUES.length;

export function isDark() {
  return document.documentElement.dataset.theme === 'dark';
}

/** For areas and swatches. @param {number} index Into the palette, or -1 for all the rest. */
export function paletteColor(index) {
  if (index < 0) return `oklch(${isDark() ? 0.45 : 0.84} 0.02 260)`;
  return `oklch(${LIGHTNESSES[index] - (isDark() ? 0.04 : 0)} 0.14 ${HUES[index]})`;
}

/** @param {import('#model.js').Model} model @param {number} site */
export function siteColor(model, site) {
  return paletteColor(model.featured.indexOf(site));
}

/** Behind text. @param {number} hue @param {number} strength From 0 for grey to 1. @param {number} shade 0 to 4. */
export function tint(hue, strength, shade = 2) {
  return isDark()
    ? `oklch(${0.34 + 0.125 * strength + 0.012 * shade} ${0.008 + 0.092 * strength} ${hue})`
    : `oklch(${0.935 - 0.075 * strength - 0.011 * shade} ${0.008 + 0.082 * strength} ${hue})`;
}

/** @param {import('#model.js').Model} model @param {number} site @param {number} shade */
export function siteTint(model, site, shade) {
  const index = model.featured.indexOf(site);
  return index < 0 ? tint((site * 137) % 360, 0.2, shade) : tint(HUES[index], 1, shade);
}
