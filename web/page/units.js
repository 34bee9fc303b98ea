// Figures as people read them, worded as src/base/units.c words them.
import { html } from '#dom.js';

/** @typedef {(value: number) => string} Format */

/** @param {number} value @param {string} unit */
function threeDigits(value, unit) {
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

/** @type {Format} */
export function size(bytes) {
  if (bytes < 0) return `−${size(-bytes)}`;
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  let unit = 0;
  let value = bytes / 1024;
  for (; value >= 999.5; unit++) value /= 1024;
  return threeDigits(value, ['KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][unit]);
}

/** Slow growth is worded by the minute or the hour. @type {Format} */
export function perSecond(bytes) {
  return bytes >= 1024 ? `${size(bytes)}/s` : bytes >= 17 ? `${size(bytes * 60)}/min` : `${size(bytes * 3600)}/h`;
}

/** @type {Format} */
export function count(number) {
  return String(Math.round(number)).replace(/\B(?=(\d{3})+$)/g, ',').replace('-', '−');
}

/** @param {number} number @param {string} noun */
export function countOf(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;
}

/** @param {Format} format @returns {Format} */
export function signed(format) {
  return (value) => (value > 0 ? '+' : '') + format(value);
}

/** @param {number} part @param {number} whole */
export function share(part, whole) {
  if (!part || !whole) return '0%';
  const percent = (100 * part) / whole;
  if (percent < 1) return '<1%';
  return `${(part < whole ? Math.min(percent, 99) : percent).toFixed(0)}%`;
}

/** @type {Format} */
export function duration(nanoseconds) {
  const seconds = Math.floor(nanoseconds / 1e9);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (nanoseconds < 999.5e6) return threeDigits(nanoseconds / 1e6, 'ms');
  if (minutes < 2) return threeDigits(nanoseconds / 1e9, 's');
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  if (hours < 48) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** A duration that may be far below a millisecond. @type {Format} */
export function lifetime(nanoseconds) {
  if (nanoseconds < 1000) return `${nanoseconds} ns`;
  return nanoseconds < 999.5e3 ? threeDigits(nanoseconds / 1e3, 'µs') : duration(nanoseconds);
}

/** A rounded figure that tells its exact value when pointed at. @param {number} value @param {Format} format */
export function figure(value, format) {
  return html('data', { value, title: count(value) }, format(value));
}

/** A signed figure in the colour of its direction. @param {number} value @param {Format} format */
export function change(value, format) {
  return html('span', { class: value > 0 ? 'grew' : value < 0 ? 'shrank' : undefined }, figure(value, signed(format)));
}

/** @param {number} part @param {number} whole */
export function shareBar(part, whole) {
  return html('span', { class: 'share', style: `--share: ${(100 * part) / (whole || 1)}%` }, share(part, whole));
}
