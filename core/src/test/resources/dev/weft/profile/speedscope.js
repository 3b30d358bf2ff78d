// Usage: node speedscope.js SPEEDSCOPE_PACKAGE TRACE
// Prints a line for each frame that speedscope's importer finds: its track, a tab and its name, both URL-encoded.
const fs = require('fs');
const path = require('path');
const [, , home, trace] = process.argv;

// The package ships only a browser bundle. This runs it as far as its importer, against a DOM that accepts anything.
const folder = path.join(home, 'dist', 'release');
const bundle = fs.readFileSync(path.join(folder, fs.readdirSync(folder).find(n => /^speedscope-.*\.js$/.test(n))), 'utf8');
const name = /\(await (\w+)\)\.importProfileGroupFromBase64/.exec(bundle)[1];
const end = bundle.indexOf(';', bundle.indexOf(`var ${name}=`));
const anything = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => '' : anything),
  apply: () => anything,
});
const quiet = {log() {}, warn: console.error, error: console.error};
const importer = new Function('window', 'document', 'navigator', 'matchMedia', 'console',
  `${bundle.slice(0, end).replace('(()=>{', 'return (()=>{')};return ${name}})()`)(anything, anything, anything, anything, quiet);

importer.then(async module => {
  // A name that ends in .chrome.json would select the reader for the profiles of Chrome's developer tools.
  const group = await module.importProfileGroupFromText('timeline.json', fs.readFileSync(trace, 'utf8'));
  for (const profile of group.profiles) {
    profile.forEachCall(
      node => console.log(`${encodeURIComponent(profile.getName())}\t${encodeURIComponent(node.frame.name)}`),
      () => {});
  }
});
