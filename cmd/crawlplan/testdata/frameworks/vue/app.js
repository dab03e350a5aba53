import { createApp } from 'vue/dist/vue.esm-bundler.js';
import { createRouter, createWebHashHistory } from 'vue-router';

const Tides = {
  template: '<p v-if="!text">Loading…</p><template v-else><h1>Tides</h1><p>{{ text }}</p></template>',
  data: () => ({ text: '' }),
  async mounted() {
    this.text = (await (await fetch('/tides.json')).json()).text;
  },
};

const routes = [
  { path: '/', component: { template: '<h1>Welcome</h1><p>The harbour is open all year.</p>' } },
  { path: '/tides', component: Tides },
  { path: '/guide/mooring', component: () => import('./mooring.js') },
];

const template = `
  <nav><router-link to="/">Home</router-link> <router-link to="/tides">Tides</router-link> <router-link to="/guide/mooring">Mooring</router-link></nav>
  <main><router-view /></main>`;

createApp({ template }).use(createRouter({ history: createWebHashHistory(), routes })).mount('#app');
